/** The largest cluster that the design tools plan for. */
export const MAX_PLANNED_BACKENDS = 10_000;
