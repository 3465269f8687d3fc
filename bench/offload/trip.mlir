// Allocates, uploads, adds each element's index to it, downloads and frees.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @add_indices(%values: memref<?xi64>, %count: index) kernel {
      %i = gpu.global_id x
      %is_inside = arith.cmpi slt, %i, %count : index
      scf.if %is_inside {
        %old = memref.load %values[%i] : memref<?xi64>
        %index = arith.index_cast %i : index to i64
        %new = arith.addi %old, %index : i64
        memref.store %new, %values[%i] : memref<?xi64>
      }
      gpu.return
    }
  }

  func.func @mlir_trip(%host: memref<?xi64>) {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %threads = arith.constant 256 : index
    %count = memref.dim %host, %zero : memref<?xi64>
    %blocks = arith.ceildivui %count, %threads : index
    %t0 = gpu.wait async
    %device, %t1 = gpu.alloc async [%t0] (%count) : memref<?xi64>
    %t2 = gpu.memcpy async [%t1] %device, %host : memref<?xi64>, memref<?xi64>
    %t3 = gpu.launch_func async [%t2] @kernels::@add_indices
        blocks in (%blocks, %one, %one) threads in (%threads, %one, %one)
        args(%device : memref<?xi64>, %count : index)
    %t4 = gpu.memcpy async [%t3] %host, %device : memref<?xi64>, memref<?xi64>
    %t5 = gpu.dealloc async [%t4] %device : memref<?xi64>
    gpu.wait [%t5]
    return
  }
}
