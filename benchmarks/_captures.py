"""A photo as another capture would have shown it: turned, scaled, tilted, unevenly lit, blurred and noisy."""

from dataclasses import dataclass

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import blur, corners, move_points, size_of


@dataclass(frozen=True)
class Capture:
    angle: float = 0  # degrees
    scale: float = 1
    tilt: float = 0  # how far each corner may move, as a share of the width
    border: int = 0  # pixels of grey canvas beyond what the board needs
    light: float = 0  # the gain runs from 1 - light to 1 + light across the picture
    blur: float = 0  # the standard deviation, in pixels
    noise: float = 0  # the standard deviation, in grey levels

    def take(self, pixels: np.ndarray, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The new photo, and the homography from the old one's pixels to it."""
        random = np.random.default_rng(seed)
        frame = corners((0, 0, *size_of(pixels))) - 0.5
        moved = cv2.transform(frame[None], cv2.getRotationMatrix2D((0, 0), self.angle, self.scale))[0]
        moved += random.uniform(-1, 1, (4, 2)) * self.tilt * pixels.shape[1]
        moved += self.border - moved.min(axis=0) - 0.5
        matrix = cv2.getPerspectiveTransform(frame.astype(np.float32), moved.astype(np.float32))
        width, height = np.ceil(move_points(frame, matrix).max(axis=0) + self.border).astype(int).tolist()
        photo = blur(cv2.warpPerspective(pixels, matrix, (width, height), borderValue=(128, 128, 128)), self.blur)
        if self.light:
            across, down = random.dirichlet((1, 1)) * random.choice((-1, 1), 2) * self.light
            gain = (
                1
                + np.linspace(-across, across, width, dtype="f4")
                + np.linspace(-down, down, height, dtype="f4")[:, None]
            )
            photo = cv2.multiply(photo, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
        if self.noise:
            cv2.setRNGSeed(seed)
            noise = cv2.randn(np.empty(photo.shape, np.int16), (0,) * 3, (self.noise,) * 3)
            photo = cv2.add(photo, noise, dtype=cv2.CV_8U)
        return photo, matrix
