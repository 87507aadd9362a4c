from itertools import combinations, permutations

import numpy as np
import pytest

from tests.chapters.code import definitions

chapter = definitions("extrapolation/three_bodies")
gravity, gravity_task = chapter.gravity, chapter.gravity_task
integrate_orbits, sample_systems = chapter.integrate_orbits, chapter.sample_systems


def distances(systems):
    pairs = combinations(range(3), 2)
    gaps = [systems[..., i, 1:3] - systems[..., j, 1:3] for i, j in pairs]
    return np.linalg.norm(gaps, axis=-1)


def test_samples_keep_their_ranges_and_scale_exactly():
    systems = sample_systems(300, seed=1)
    assert 1 <= distances(systems).min() < distances(systems).max() <= 4
    np.testing.assert_allclose((systems[..., :1] * systems[..., 1:]).sum(1), 0, atol=1e-14)
    scaled = sample_systems(300, mass=2, length=0.25, seed=1)
    assert distances(scaled).max() <= 1
    np.testing.assert_allclose(gravity(scaled), 32 * gravity(systems))


def test_gravity_and_edge_features_match_a_plain_loop():
    systems = np.random.default_rng(0).uniform(0.1, 2, (3, 4, 5))
    pulls, total = {}, np.zeros((3, 4, 2))
    for k, system in enumerate(systems):
        for i, j in permutations(range(4), 2):
            gap = system[j, 1:3] - system[i, 1:3]
            pulls[4 * k + j, 4 * k + i] = system[j, 0] * gap / np.hypot(*gap) ** 3
            total[k, i] += pulls[4 * k + j, 4 * k + i]
    np.testing.assert_allclose(gravity(systems), total)
    task = gravity_task(systems, features="both")
    assert len(task.edges) == len(pulls)
    np.testing.assert_allclose(task.edge_features, [pulls[tuple(edge)] for edge in task.edges])
    np.testing.assert_allclose(task.labels, total.reshape(-1, 2))
    np.testing.assert_array_equal(task.nodes, systems.reshape(-1, 5))
    assert gravity_task(systems, features="raw").edge_features.size == 0
    assert gravity_task(systems, features="pull").nodes.size == 0


def test_orbits_conserve_energy_and_both_momenta():
    path = integrate_orbits(sample_systems(4, seed=2), np.linspace(0, 8, 9))
    m, x, y, vx, vy = np.moveaxis(path, -1, 0)
    products = np.array([m[..., i] * m[..., j] for i, j in combinations(range(3), 2)])
    energy = (m * (vx**2 + vy**2)).sum(-1) / 2 - (products / distances(path)).sum(0)
    for kept in [energy, (m * vx).sum(-1), (m * vy).sum(-1), (m * (x * vy - y * vx)).sum(-1)]:
        np.testing.assert_allclose(kept - kept[0], 0, atol=1e-8)
    assert np.abs(x[-1] - x[0]).max() > 1


def test_a_light_planet_goes_round_a_circle():
    times = np.linspace(0, 2 * np.pi, 7)
    path = integrate_orbits([[[1, 0, 0, 0, 0], [0, 1, 0, 0, 1]]], times)
    np.testing.assert_allclose(path[:, 0, 1, 1:3].T, [np.cos(times), np.sin(times)], atol=1e-8)


def test_a_collision_and_a_misspelt_choice_are_refused():
    with pytest.raises(AssertionError, match="collide"):
        integrate_orbits([[[1, 0, 0, 0, 0], [1, 1, 0, 0, 0]]], [2])
    with pytest.raises(KeyError, match="all"):
        gravity_task(sample_systems(1), features="all")
