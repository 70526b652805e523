"""Checks that a material's methods agree with each other and with physics."""

import itertools
import math
import warnings

import numpy as np

from hittable.errors import HittableWarning, InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.kinds import Kind, Limits
from hittable.fields.wording import brief
from hittable.kernel.sampling import ALMOST_ONE
from hittable.materials.material import Material
from hittable.testing.directions import Array, chi_square, histogram, integrals
from hittable.testing.material_probe import MaterialProbe, Samples, View

_EXTREME_U = np.array(list(itertools.product((0, 2**-24, 0.25, 0.5, ALMOST_ONE), repeat=3))).T
_EXTREME_VIEWS = [View(polar, 25, front) for polar in (0, 45, 89, 89.99, 89.99999, 90) for front in (True, False)]
_ENERGY_VIEWS = [View(polar, 70, front) for polar in (0, 35, 60, 78, 88) for front in (True, False)]
_SAMPLING_VIEWS = [View(8, 20), View(45, 125), View(78, 250), View(28, 310, False), View(62, 170, False)]
_ENERGY_SAMPLES = 16384
_SIGNIFICANCE = 1 - 0.99 ** (1 / len(_SAMPLING_VIEWS))  # Šidák's correction


def check_material(material: Material, *, samples: int = 1_000_000) -> None:
    """Raises AssertionError, saying what is wrong, unless the material's compiled methods pass these checks:

    - Results are finite and not negative, and directions unit, also at grazing angles and at the ends of u's range.
    - `scatter`'s pdf is `evaluate`'s, and its attenuation is `evaluate`'s value / pdf.
    - It scatters no more light than arrives.
    - Directions follow the pdf, by a chi-square test of `samples` for each of five views, and reach all of the value.

    Textures are read at one hit. Of the array form, the first, middle and last rows are checked.

    The attenuation must agree within 0.5%, and its mean from each of ten directions must be below 1.01. The chi-square
    test has 80 x 160 bins.
    """
    if not isinstance(material, Material):
        raise InvalidValueError(f"check_material: expected a material, such as Lambertian(), not {brief(material)}")
    samples = argument("check_material", "samples", Kind.INT, samples, Limits(10_000))
    rows = 1 if material._rows is None else material._rows
    for row in sorted({0, rows // 2, rows - 1}) if rows else ():
        probe, random = MaterialProbe(material._row(row)), np.random.default_rng(0)
        for view in _EXTREME_VIEWS:
            _check_extremes(probe, view, random)
        for view in _ENERGY_VIEWS:
            u = random.random((3, _ENERGY_SAMPLES), np.float32)
            drawn = _checked_scatter(probe, view, u)
            if probe.evaluates:
                _check_weights(probe, view, u, drawn)
            _check_energy(probe, view, drawn)
        for view in _SAMPLING_VIEWS if probe.evaluates else ():
            # One correct material in a hundred fails by chance, but hardly any twice.
            if _sampling_problem(probe, view, random, samples) and (
                problem := _sampling_problem(probe, view, random, samples)
            ):
                raise probe.fail(view, problem)
        for message in probe.faults():
            warnings.warn(message, HittableWarning, stacklevel=2)


def _formatted(numbers: Array) -> str:
    text = ", ".join(f"{number:.8g}" for number in np.ravel(numbers))
    return f"({text})" if np.size(numbers) > 1 else text


def _is_non_negative(values: Array) -> Array:
    """Return, for each sample, whether its numbers are finite and not negative."""
    return np.asarray(np.atleast_2d((values >= 0) & (values < np.inf)).all(axis=0))


def _checked_scatter(probe: MaterialProbe, view: View, u: Array) -> Samples:
    drawn = probe.scatter(view, u)
    absorbed = ~drawn.attenuation.any(axis=0)
    with np.errstate(all="ignore"):
        is_unit = np.abs((drawn.direction**2).sum(axis=0) - 1) < 2e-3
    for name, valid, expected in [
        ("attenuation", _is_non_negative(drawn.attenuation), "finite and at least 0"),
        ("direction", absorbed | is_unit, "finite and of length 1"),
        ("pdf", absorbed | _is_non_negative(drawn.pdf), "finite and at least 0"),
        ("eta", absorbed | (_is_non_negative(drawn.eta) & (drawn.eta > 0)), "finite and above 0"),
    ]:
        if not valid.all():
            k = np.argmin(valid)
            found = _formatted(getattr(drawn, name)[..., k])
            problem = f"scatter's {name} must be {expected}, but is {found} at u = {_formatted(u[:, k])}"
            raise probe.fail(view, problem)
    return drawn


def _checked_evaluate(probe: MaterialProbe, view: View, directions: Array) -> tuple[Array, Array]:
    value, pdf = probe.evaluate(view, directions)
    if not (valid := _is_non_negative(value) & _is_non_negative(pdf)).all():
        k = np.argmin(valid)
        raise probe.fail(
            view,
            f"evaluate must give numbers that are finite and at least 0, but gives {_formatted(value[:, k])} and the "
            f"pdf {pdf[k]:g} for the direction {_formatted(directions[:, k])} along (tangent, bitangent, normal)",
        )
    return value, pdf


def _check_extremes(probe: MaterialProbe, view: View, random: np.random.Generator) -> None:
    _checked_scatter(probe, view, np.hstack([_EXTREME_U, random.random((3, 1024), np.float32)]))
    if probe.evaluates:
        starts = [view, View(0), View(90), View(90, view.azimuth), View(89.9999, view.azimuth), View(45)]
        signs = np.array(list(itertools.product((1, -1), repeat=3)))
        _checked_evaluate(probe, view, np.vstack([signs * np.array(start.direction) for start in starts]).T)
    for name, colors in probe.others(view).items():
        if not _is_non_negative(colors).all():
            raise probe.fail(view, f"{name} must give colours that are finite and at least 0, not {_formatted(colors)}")


def _check_weights(probe: MaterialProbe, view: View, u: Array, drawn: Samples) -> None:
    covered = (drawn.pdf > 0) & drawn.attenuation.any(axis=0)
    if not covered.any():
        return
    u, attenuation, claimed = u[:, covered], drawn.attenuation[:, covered], drawn.pdf[covered]
    value, pdf = _checked_evaluate(probe, view, drawn.direction[:, covered])
    for own, other, problem in [
        (claimed[None], pdf[None], "scatter's pdf is {}, but evaluate's is {}"),
        (attenuation, value / claimed, "scatter's attenuation is {}, but evaluate's value / pdf is {}"),
    ]:
        wrong = (np.abs(own - other) > 0.005 * own + 1e-6).any(axis=0)
        # Where a lobe is very steep, as at its rim, rounding the direction changes the pdf by more than that.
        if np.count_nonzero(wrong) > 0.005 * _ENERGY_SAMPLES:
            k = np.argmax(wrong)
            raise probe.fail(
                view,
                f"at u = {_formatted(u[:, k])}, {problem.format(_formatted(own[:, k]), _formatted(other[:, k]))}",
            )


def _check_energy(probe: MaterialProbe, view: View, drawn: Samples) -> None:
    mean, error = drawn.attenuation.mean(axis=1, dtype=float), drawn.attenuation.std(axis=1, dtype=float)
    if (mean - 4 * error / math.sqrt(_ENERGY_SAMPLES) > 1.01).any():
        raise probe.fail(view, f"it gains energy: the mean attenuation is {_formatted(mean.round(3))}")


def _sampling_problem(probe: MaterialProbe, view: View, random: np.random.Generator, samples: int) -> str:
    drawn = _checked_scatter(probe, view, random.random((3, samples), np.float32))
    covered = drawn.pdf > 0
    absorbed = covered & ~drawn.attenuation.any(axis=0)
    if absorbed.any():  # such a sample counts only if evaluate too says that it can be drawn
        covered[absorbed] = probe.evaluate(view, drawn.direction[:, absorbed])[1] > 0
    observed = histogram(drawn.direction.compress(covered, axis=1))

    def pdf_and_value(directions: Array) -> Array:
        value, pdf = _checked_evaluate(probe, view, directions)
        return np.stack([pdf, value.mean(axis=0)])

    chances, values = integrals(pdf_and_value, observed, samples)
    share = observed.sum() / samples
    if abs(share - chances.sum()) > 0.003 + 5 * math.sqrt(share * (1 - share) / samples):
        return f"evaluate's pdf integrates to {chances.sum():.4f}, but {share:.4f} of scatter's samples have a pdf"
    if (p_value := chi_square(observed, chances * samples)) < _SIGNIFICANCE:
        return f"scatter's directions do not follow the pdf: a chi-square test gives p = {p_value:.2g}"
    weights = drawn.attenuation.mean(axis=0) * covered
    mean, error = weights.mean(dtype=float), weights.std(dtype=float) / math.sqrt(samples)
    if abs(mean - values.sum()) > 0.02 * mean + 5 * error + 1e-3:
        return f"evaluate's value integrates to {values.sum():.4f}, but scatter's samples of it add up to {mean:.4f}"
    return ""
