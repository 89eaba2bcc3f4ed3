"""Users' files as arrays, images, frames, tables or samples, and the named datasets."""
