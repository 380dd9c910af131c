"""Readers and writers for corpora, trial lists, score files, RTTM files and embedding files."""
