"""Why each word came: one explanation of a caption, drawn as HTML or as a figure."""
