"""The film: sums of samples, pixel filters, adaptive sampling and denoising."""
