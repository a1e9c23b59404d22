"""What the page lets a visitor do. The page and the docs state these."""

PHOTO_BYTES = 50 * 2**20
ZIP_BYTES = 4 * 2**30
REQUEST_BYTES = 2**20
BATCH_PHOTOS = 50
QUEUE_LENGTH = 64
KEPT_MINUTES = 60
PREVIEW_SIDE = 1000
