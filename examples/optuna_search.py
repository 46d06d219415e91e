"""Searches for the network and the learning rate that give the least error bound, with every trial in this process."""

import argparse
import json
import math

import optuna

import fempinn


def resident_mib() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmRSS")) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--cells", type=int, nargs=3, default=[12, 4, 4])
    args = parser.parse_args()
    case = fempinn.example("cantilever", cells=args.cells, samples=64)

    def objective(trial: optuna.Trial) -> float:
        def prune_if_behind(progress: fempinn.Progress) -> None:
            if progress.step % 20 == 0 and progress.residual is not None:
                trial.report(progress.residual, progress.step)
                if trial.should_prune():
                    raise optuna.TrialPruned

        results = fempinn.run(
            case,
            steps=args.steps,
            channels=trial.suggest_int("channels", 4, 16, step=4),
            depth=trial.suggest_int("depth", 1, 3),
            learning_rate=trial.suggest_float("learning_rate", 1e-3, 3e-2, log=True),
            tolerance=math.inf,  # The model's own error is compared, so the solver must not improve on it.
            progress=prune_if_behind,
        )
        assert results.error_bound is not None
        return float(results.error_bound.mean())  # Over the held-out samples.

    resident: list[float] = []
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(
        objective,
        n_trials=args.trials,
        catch=fempinn.ComputationError,  # A trial that diverges has failed, and the search goes on.
        callbacks=[lambda study, trial: resident.append(round(resident_mib(), 1))],
    )
    print(json.dumps({"best": study.best_params, "error_bound": study.best_value, "resident_mib": resident}))


if __name__ == "__main__":
    main()
