"""Drawing panels and cards. Videos, stills, the window and the viewer all draw with this."""
