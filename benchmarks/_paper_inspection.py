"""The paper's inspection, written plainly in OpenCV: full-size features, adaptive threshold, XOR and morphology."""

from pathlib import Path

import cv2
import numpy as np

from pcb_baseline.runtime.classifying import Classifier
from pcb_boards.crops import crop

_CLEAN_UP = ((cv2.MORPH_CLOSE, 15), (cv2.MORPH_OPEN, 3), (cv2.MORPH_CLOSE, 29), (cv2.MORPH_OPEN, 3))


class PaperInspection:
    """The template's features and binary picture are computed once, as ours are."""

    def __init__(self, template: Path, detector: cv2.Feature2D, classifier: Classifier) -> None:
        grey = cv2.imread(str(template), cv2.IMREAD_GRAYSCALE)
        self.detector, self.classifier = detector, classifier
        self.points, self.descriptors = detector.detectAndCompute(grey, None)
        self.binary = _binarise(grey)

    def classes(self, photo: Path) -> list[int]:
        pixels = cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB)
        points, descriptors = self.detector.detectAndCompute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), None)
        pairs = cv2.BFMatcher(self.detector.defaultNorm()).knnMatch(descriptors, self.descriptors, k=2)
        matches = [best for best, second in pairs if best.distance < 0.75 * second.distance]
        here = np.array([points[match.queryIdx].pt for match in matches])
        there = np.array([self.points[match.trainIdx].pt for match in matches])
        aligned = cv2.warpPerspective(pixels, cv2.findHomography(here, there, cv2.RANSAC)[0], self.binary.shape[::-1])
        mask = cv2.medianBlur(_binarise(cv2.cvtColor(aligned, cv2.COLOR_RGB2GRAY)) ^ self.binary, 5)
        for operation, side in _CLEAN_UP:
            mask = cv2.morphologyEx(mask, operation, np.ones((side, side), np.uint8))
        boxes = map(cv2.boundingRect, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
        crops = [crop(aligned, (x - 18, y - 18, x + width + 18, y + height + 18)) for x, y, width, height in boxes]
        return self.classifier.probabilities(crops).argmax(axis=1).tolist()


def _binarise(grey: np.ndarray) -> np.ndarray:
    return cv2.adaptiveThreshold(grey, 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY, 51, 3)
