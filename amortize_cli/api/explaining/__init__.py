"""Why a program is infeasible: a minimal conflict among its rows, locks and masks."""
