# What TVM 0.26 does, as `python -m onnxlint.importer.probe --write` measured it. See docs/profiles.md.
dtypes:
  input:
    import: [string, complex64, complex128]
    run: [uint4, int4, float4e2m1, uint2, int2, float6e2m3, float6e3m2]
  initializer:
    import: [string, complex64, complex128, uint4, int4, uint2, int2]
defects:
  cast-refuses-shape: import
  flip-overflows: values
  folded-comparison-keeps-input-type: dtype
  folded-min-takes-an-axis: import
  folded-reshape-ignores-zero: import
  gather-refuses-shape-indices: import
  mod-swaps-its-modes: values
  parameter-names-lose-letters: build
  range-invents-its-length: ok
  shape-of-scalar-is-opaque: import
  slice-misreads-negative-start: values
  squeeze-needs-static-axis: ok
  where-refuses-mixed-shape: import
operators:
  Abs: {}
  Acos:
    dtypes: {input: {build: [float16]}}
  Acosh:
    dtypes: {input: {build: [float16]}}
  Add:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  AffineGrid:
    accepts: {size: [constant, parameter]}
  AllClassNMS: {}
  And:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  ArgMax:
    dtypes: {data: {build: [bfloat16]}}
    shaped: [data]
  ArgMin:
    dtypes: {data: {build: [bfloat16]}}
    shaped: [data]
  Asin:
    dtypes: {input: {build: [float16]}}
  Asinh:
    dtypes: {input: {build: [float16]}}
  Atan:
    dtypes: {input: {build: [float16]}}
  Atanh: {}
  Attention:
    domain: com.microsoft
    attributes: {scale: {any: import}, unidirectional: {any: import}, do_rotary: {any: import}, past_present_share_buffer: {any: import}}
    given: {input 4: import}
    shaped: [input 0, input 1, input 2]
    static: {input 0: ['0:'], input 1: ['0:'], input 2: ['0:']}
  AveragePool:
    shaped: [X]
  BatchNormalization:
    ranks: {1: import}
    attributes: {training_mode: {any: values}}
  BiasGelu:
    domain: com.microsoft
  BitShift: {}
  BitwiseAnd: {}
  BitwiseNot: {}
  BitwiseOr: {}
  BitwiseXor: {}
  Cast:
    accepts: {input: [constant, parameter, tensor, shape, scalar]}
  Ceil: {}
  Clip:
    dtypes: {input: {build: [bfloat16]}}
    accepts: {input: [constant, parameter, tensor, scalar]}
    shaped: [input]
  Compress: {}
  Concat: {}
  ConcatFromSequence: {}
  Constant:
    attributes: {value_float: {any: import}, value_floats: {any: import}, value_int: {any: import}, value_ints: {any: import}}
  ConstantOfShape:
    accepts: {input: [constant, parameter, shape]}
  Conv:
    dtypes: {X: {values: [bfloat16]}}
    ranks: {6: import}
    shaped: [W, B]
  ConvTranspose:
    dtypes: {X: {values: [float16, bfloat16]}}
    ranks: {6: import}
    shaped: [W, B]
    static: {W: ['2:']}
  Cos: {}
  Cosh:
    dtypes: {input: {build: [float16]}}
  CumSum:
    accepts: {axis: [constant, parameter]}
  DepthToSpace:
    shaped: [input]
  DequantizeLinear:
    dtypes: {x_scale: {import: [bfloat16]}}
    ranks: {0: import}
    attributes: {block_size: {any: import}}
  Div:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  Dropout:
    outputs: {mask: dtype}
    accepts: {ratio: [constant, parameter, tensor, scalar]}
  DynamicQuantizeLinear: {}
  Einsum:
    shaped: [Inputs]
  Elu:
    dtypes: {X: {import: [float16, bfloat16, double]}}
  EmbedLayerNormalization:
    domain: com.microsoft
    outputs: {output 2: import}
    shaped: [input 0]
    static: {input 0: ['0:'], input 1: ['0:'], input 7: ['0:']}
  Equal:
    dtypes: {A: {build: [bool]}}
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  Erf: {}
  Exp: {}
  Expand:
    accepts: {shape: [constant, parameter, tensor, shape]}
    shaped: [input, shape]
    static: {input: [0]}
  EyeLike:
    shaped: [input]
  FastGelu:
    domain: com.microsoft
    shaped: [input 1]
  Flatten:
    shaped: [input]
  Floor: {}
  Gather:
    accepts: {data: [constant, parameter, tensor, shape]}
  GatherElements: {}
  GatherND:
    dtypes: {indices: {import: [int32]}}
    static: {indices: [-1]}
  Gelu: {}
  Gemm: {}
  GlobalAveragePool:
    shaped: [X]
  GlobalLpPool:
    dtypes: {X: {build: [bfloat16]}}
    shaped: [X]
  GlobalMaxPool:
    shaped: [X]
  Greater:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  GreaterOrEqual:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  GridSample:
    dtypes: {X: {dtype: [float16, bfloat16, int8, int16, int32, int64, uint8, uint16, uint32, uint64, bool]}}
  GroupNormalization:
    attributes: {stash_type: {any: import}}
    shaped: [X]
  HardSigmoid:
    accepts: {X: [constant, parameter, tensor, scalar]}
  HardSwish: {}
  Hardmax:
    dtypes: {input: {build: [bfloat16]}}
    shaped: [input]
    static: {input: [-1]}
  Identity:
    misreads: {input: [scalar]}
  If: {}
  InstanceNormalization:
    dtypes: {input: {values: [bfloat16]}}
    shaped: [input, scale, B]
  IsInf:
    dtypes: {X: {build: [bfloat16]}}
  IsNaN:
    dtypes: {X: {build: [bfloat16]}}
  LRN:
    dtypes: {X: {import: [float16, bfloat16, double]}}
  LayerNormalization:
    dtypes: {X: {build: [bfloat16, double]}}
    outputs: {Mean: shape, InvStdDev: shape}
    shaped: [Scale, B]
  LeakyRelu: {}
  Less:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  LessOrEqual:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  Log: {}
  LogSoftmax: {}
  LpPool:
    dtypes: {X: {build: [bfloat16]}}
    shaped: [X]
  MatMul: {}
  MatMulInteger: {}
  MatMulInteger16:
    domain: com.microsoft
  Max:
    shaped: [data_0]
    static: {data_0: ['0:']}
  MaxPool:
    outputs: {Indices: import}
    shaped: [X]
  MaxRoiPool: {}
  MaxUnpool:
    given: {output_shape: import}
    shaped: [X, I]
    static: {X: ['0:'], I: ['0:']}
  Mean:
    shaped: [data_0]
    static: {data_0: ['0:']}
  MeanVarianceNormalization:
    dtypes: {X: {import: [float16, bfloat16, double]}}
    attributes: {epsilon: {any: values}}
  Min:
    shaped: [data_0]
    static: {data_0: ['0:']}
  Mish:
    dtypes: {X: {values: [bfloat16]}}
  Mod:
    dtypes: {A: {values: [bfloat16]}}
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  Mul:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  Neg:
    misreads: {X: [scalar]}
  NonMaxSuppression:
    omitted: {iou_threshold: shape}
    accepts: {max_output_boxes_per_class: [constant, parameter], iou_threshold: [constant, parameter], score_threshold: [constant, parameter]}
    misreads: {max_output_boxes_per_class: [tensor], iou_threshold: [tensor], score_threshold: [tensor]}
    shaped: [boxes, scores]
  NonZero: {}
  Not: {}
  OneHot:
    dtypes: {indices: {import: [float16, float, double]}, depth: {import: [float16, float, double]}, values: {dtype: [float16, bfloat16, float, int8, int16, int32, uint8, uint16, uint32, uint64]}}
    accepts: {depth: [constant, parameter], values: [constant, parameter]}
  Optional: {}
  OptionalGetElement: {}
  OptionalHasElement:
    omitted: {input: import}
  Or:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  PRelu:
    dtypes: {X: {import: [bfloat16, int32, int64, uint32, uint64]}}
    ranks: {0: import}
    shaped: [X, slope]
    static: {X: [-1], slope: ['0:']}
  Pad:
    accepts: {pads: [constant, parameter], constant_value: [constant, parameter], axes: [constant, parameter]}
    shaped: [data]
  Pow:
    dtypes: {X: {build: [bfloat16, int32, int64]}}
    accepts: {X: [constant, parameter, tensor, scalar], Y: [constant, parameter, tensor, scalar]}
  QuantizeLinear:
    dtypes: {x: {import: [bfloat16, int32]}}
    ranks: {0: import}
    attributes: {block_size: {any: import}, precision: {any: import}}
  RMSNormalization: {}
  Range:
    accepts: {start: [constant, parameter, scalar], limit: [constant, parameter, scalar], delta: [constant, parameter]}
  Reciprocal:
    accepts: {X: [constant, parameter, tensor, scalar]}
  ReduceL1:
    accepts: {axes: [constant, parameter]}
  ReduceL2:
    dtypes: {data: {import: [int32, int64, uint32, uint64]}}
    accepts: {axes: [constant, parameter]}
  ReduceLogSum:
    accepts: {axes: [constant, parameter]}
  ReduceLogSumExp:
    accepts: {axes: [constant, parameter]}
  ReduceMax:
    dtypes: {data: {build: [bool]}}
    accepts: {axes: [constant, parameter]}
  ReduceMean:
    dtypes: {data: {dtype: [int32, uint32]}}
    accepts: {axes: [constant, parameter]}
  ReduceMin:
    dtypes: {data: {build: [bool]}}
    accepts: {axes: [constant, parameter]}
  ReduceProd:
    accepts: {axes: [constant, parameter]}
  ReduceSum:
    accepts: {axes: [constant, parameter]}
  ReduceSumSquare:
    dtypes: {data: {dtype: [uint32]}}
    accepts: {axes: [constant, parameter]}
  Relu: {}
  Reshape:
    accepts: {data: [constant, parameter, tensor, shape], shape: [constant, parameter, shape]}
  Resize:
    opsets: {10: import}
    ranks: {1: import, 2: import, 6: import}
    attributes: {coordinate_transformation_mode: {half_pixel_symmetric: build}}
    accepts: {scales: [constant, parameter], sizes: [constant, parameter, shape]}
    shaped: [X]
  RoiAlign:
    dtypes: {X: {dtype: [float16, bfloat16]}}
    attributes: {mode: {max: values}}
    static: {rois: [-1]}
  Round: {}
  Scatter: {}
  ScatterElements:
    attributes: {reduction: {mean: import}}
  ScatterND:
    attributes: {reduction: {mean: import}}
    static: {indices: [-1]}
  Selu:
    dtypes: {X: {import: [float16, bfloat16, double]}}
  SequenceAt:
    accepts: {position: [constant]}
  SequenceConstruct: {}
  SequenceEmpty: {}
  SequenceErase:
    accepts: {position: [constant]}
  SequenceInsert:
    accepts: {position: [constant]}
  SequenceLength: {}
  Shape:
    accepts: {data: [constant, parameter, tensor, shape]}
  Shrink:
    dtypes: {input: {build: [uint8, uint16, uint32, uint64]}}
  Sigmoid: {}
  Sign:
    dtypes: {input: {build: [uint8, uint16, uint32, uint64]}}
  Sin: {}
  Sinh:
    dtypes: {input: {build: [float16]}}
  Size: {}
  SkipLayerNormalization:
    domain: com.microsoft
    omitted: {input 3: import, input 4: import}
    outputs: {output 1: shape, output 2: shape, output 3: import}
  Slice:
    opsets: {1: import}
    accepts: {data: [constant, parameter, tensor, shape], starts: [constant, parameter, tensor, shape], ends: [constant, parameter, tensor, shape], steps: [constant, parameter, tensor, shape]}
    shaped: [starts, ends, axes, steps]
  Softmax: {}
  Softplus: {}
  Softsign: {}
  SpaceToDepth:
    attributes: {mode: {CRD: values}}
    shaped: [input]
  Split:
    accepts: {split: [constant]}
  SplitToSequence:
    accepts: {split: [constant]}
  Sqrt: {}
  Squeeze:
    accepts: {data: [constant, parameter, tensor, shape], axes: [constant, parameter, tensor, shape]}
    shaped: [axes]
  Sub:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
  Sum:
    shaped: [data_0]
    static: {data_0: ['0:']}
  Tan: {}
  Tanh: {}
  ThresholdedRelu:
    dtypes: {X: {import: [float16, bfloat16, double]}}
  Tile:
    shaped: [input, repeats]
  TopK:
    opsets: {10: shape}
    dtypes: {X: {run: [int16, uint16, uint32, uint64], values: [bfloat16]}}
    attributes: {sorted: {any: import}}
    accepts: {K: [constant, parameter]}
  Transpose: {}
  Trilu:
    accepts: {k: [constant, parameter]}
  Unique: {}
  Unsqueeze:
    shaped: [axes]
  Upsample:
    opsets: {9: import, 10: import}
    ranks: {2: import, 3: import, 5: import}
    shaped: [X]
    static: {X: ['0:']}
  Where: {}
  Xor:
    accepts: {A: [constant, parameter, tensor, scalar], B: [constant, parameter, tensor, scalar]}
