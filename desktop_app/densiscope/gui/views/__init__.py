"""The panels and dialogs. Each shows some of the state, and none calls another panel."""
