"""For the tests of reports in a browser."""

import base64
import io

import numpy as np
from PIL import Image

ODD_NAMES = ["</script><script>window.ran=1</script>", '"><marquee>x</marquee>', "{{7*7}}&amp;<!--", "w" * 300]


def pictures(page, selector):
    urls = page.locator(f"{selector} img").evaluate_all("images => images.map(image => image.src)")
    return np.array([Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls], float)
