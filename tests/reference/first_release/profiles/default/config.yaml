cores: all
rerun-incomplete: true
# logitflow holds its own lock, which ends with the process; Snakemake's outlives a killed run.
nolock: true
scheduler: greedy
