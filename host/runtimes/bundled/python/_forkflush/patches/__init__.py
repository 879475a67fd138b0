"""What `_forkflush.hooks` does to modules of the library after their import."""
