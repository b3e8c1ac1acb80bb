"""What turns the files of an older release into today's, as they are read.

It works on plain JSON data, and its names are those of past releases, so they do not follow today's constants.
"""
