"""The parts of the window. Each shows the session, and none calls another."""
