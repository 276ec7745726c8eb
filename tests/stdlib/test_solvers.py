"""Differential equations and minimization, against SciPy and known answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize

import wyn

SOLVERS = ["ode.rk4(f, y0, times, 25)", "ode.dopri5(f, y0, times, {rtol = 1e-8, atol = 1e-10})"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_driven_pendulum_and_its_gradient(interpret, solver):
    main = interpret(f"""def angles(p: []f64) []f64 =
        let f(t: f64, y: {{angle: f64, speed: []f64}}) =
          {{angle = y.speed[0], speed = cos(t) - p[0] * sin(y.angle) - 0.1 * y.speed}}
        let (y0, times) = ({{angle = p[1], speed = [0.0]}}, [p[2], 1.0, 1.0, p[3]]) in
        map((.angle), {solver})
      entry main(p: []f64) ([]f64, []f64) = vjp2(angles, p, [0.0, 1.0, 0.0, 1.0])""")

    def angles(p):
        def f(t, y):
            return y[1], np.cos(t) - p[0] * np.sin(y[0]) - 0.1 * y[1]

        run = integrate.solve_ivp(f, p[2:], [p[1], 0], "DOP853", [1, p[3]], rtol=1e-12, atol=1e-12)
        return run.y[0]

    for p in (np.array([2, 0.5, 0, 1.8]), np.array([2, 0.5, 1.5, 0.2])):
        found, gradient = main(p)
        assert_allclose(found, [p[1], angles(p)[0], *angles(p)], atol=1e-6)
        want = [(angles(p + h) - angles(p - h)).sum() / 2e-5 for h in 1e-5 * np.eye(4)]
        assert_allclose(gradient, want, atol=1e-5)


def test_a_rejected_step_adds_no_nan_and_a_blow_up_is_an_error(interpret):
    main = interpret("""entry main(k: f32) (f32, f32) =
      let tolerances = {rtol = 1e-3, atol = 1e-6} in
      value_and_grad(|k| ode.dopri5(|_, y| k * y ** 3, 1.0, [0.0, 1e4], tolerances)[1], k)""")
    y = (1 + 2e6) ** -0.5
    assert_allclose(main(-100), (y, 1e4 * y**3), rtol=0.02)
    with pytest.raises(wyn.RunError, match="gave up"):
        main(100)


def test_lbfgs_takes_about_as_many_steps_as_scipy(interpret):
    main = interpret("""entry main(x: []f32, steps: i32) optim.solution<f32, []f32> =
      let valley(x: []f32) =
        let (a, b) = (take(length(x) - 1, x), drop(1, x)) in
        sum(100.0 * (b - a * a) ** 2 + (1.0 - a) ** 2)
      in optim.lbfgs(valley, x, steps, 1e-3)""")
    start = np.array([-1.2, 1, 0.5])
    rival = optimize.minimize(optimize.rosen, start, jac=optimize.rosen_der, method="L-BFGS-B")
    found = main(start, 200)
    assert found["converged"] and found["steps"] < 2 * rival.nit
    assert_allclose(found["params"], 1, atol=1e-2)
    cut = main(start, 3)
    assert not cut["converged"] and cut["steps"] == 3 and cut["value"] < optimize.rosen(start)
    assert not main(np.full(3, np.nan), 200)["converged"]
