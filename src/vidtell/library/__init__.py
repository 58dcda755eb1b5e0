"""Work on files and folders of videos: finding them, captioning them once, and resuming."""
