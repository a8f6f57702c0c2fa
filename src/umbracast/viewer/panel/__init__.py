"""The imgui panel: one module a tab."""
