"""Places for the app to run. Each makes a canvas, and hands it to the same app."""
