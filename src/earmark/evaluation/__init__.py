"""Scoring of trial lists, experiments on adaptation and score drift, and their reports."""
