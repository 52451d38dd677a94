executor: slurm
jobs: 100
retries: 2 # each retry asks for more memory and time
latency-wait: 60
rerun-incomplete: true
nolock: true
set-threads:
  draw: 2 # which any node has
# Most clusters also need these:
# default-resources:
#   slurm_account: my_project
#   slurm_partition: short
