"""The crop classifier: training, evaluation, prediction and export."""
