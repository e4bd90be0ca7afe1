# Each GPU holds the whole model. For several machines, set num_machines, machine_rank and main_process_ip.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: bf16
num_machines: 1
num_processes: 4
