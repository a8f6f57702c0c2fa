"""Reads IFC 2x3, 4 and 4.3. IfcOpenShell runs in a process of its own, since a damaged file can crash it."""
