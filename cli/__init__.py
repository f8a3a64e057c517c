"""The idx command: terminal output and the web page."""
