"""A checkpoint saves a render's samples, so that it can resume. Passes and denoising are done again.

It is saved atomically after a second, then at gaps that grow to a minute, and at the end. Saving is kept to a twentieth
of the time. The file is locked while in use, and never deleted. A resumed render keeps the first run's automatic
camera.

For your own classes, the methods, the values that are compiled into them and the results of `@derived` must stay the
same, but not comments or docstrings. If a method reads `args.level`, the rest of `args` does not count. A tuple, list,
dict or array counts whole.

Another release retakes the samples of up to 16,384 pixels, which is 5% of the work so far at 640 x 480. It starts again
if a region differs by more than 2% and more than noise explains. A difference in fewer than about 30 of those pixels is
not found, and a very noisy image may start again needlessly.
"""
