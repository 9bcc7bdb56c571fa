"""The crop classifier: networks, augmentation, the Trainer run and export."""
