"""The interactive app, and the window, web and notebook hosts that it runs in."""
