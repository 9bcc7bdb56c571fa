"""Whole boards against good ones: arrays in, a result out."""
