# Shards the frozen weights of the decoder's blocks over the processes in stages 1 and 2.
# All else runs as under DDP. Of the FSDP options, only the version is read.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
mixed_precision: bf16
num_machines: 1
num_processes: 4
fsdp_config:
  fsdp_version: 2
  fsdp_cpu_ram_efficient_loading: false
