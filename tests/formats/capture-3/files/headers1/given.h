// only asked for
