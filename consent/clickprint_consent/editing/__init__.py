"""Editing a study's files through labelled inputs, with no knowledge of a request or a page."""
