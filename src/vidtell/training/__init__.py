"""From a recipe and captioned clips to a run folder. `api.train` is the way in."""
