# One small node for each operator that TVM converts; the probe varies it in every way that it measures.
#
# inputs      `float[2,3]` is a run-time tensor, `int64[2]~1,2` one with these contents, `int64[2]=1,2` a
#             constant, `sequence[2,3]` three float tensors, and `_` is left out. Axes that need not be
#             equal have different sizes.
# attributes  those that the node needs
# outputs     how many it has, by default those that the schema requires; `most_outputs` how many it may have
# ranks       other inputs, whose first has another rank; a mapping also replaces the attributes
# try         attributes to vary, each first in its mapping; a list of strings stands for each of them
# rare        also try types of 8 bits and fewer; `typed_by` is an attribute that sets the result's type
# static_by_rule  which axes must be static depends on the node, so a rule works that out
# optional    the positions of optional inputs, for an operator whose schema onnx lacks
# extra       optional inputs that `inputs` leaves out, by position

? Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor HardSwish Identity IsNaN Log Mish Neg
  Reciprocal Relu Round Sigmoid Sign Sin Sinh Size Softplus Softsign Sqrt Tan Tanh NonZero IsInf Shape
: &unary {inputs: "float[2,3]", ranks: ["float[]", "float[3]"]}
Elu LeakyRelu ThresholdedRelu Selu HardSigmoid: {<<: *unary, try: [{alpha: 0.3}]}
Gelu: {<<: *unary, try: [{approximate: [tanh]}]}
Shrink: {<<: *unary, try: [{bias: 0.25}, {lambd: 1.25}]}
Not: {inputs: "bool[2,3]", ranks: ["bool[]"]}
BitwiseNot: {inputs: "int64[2,3]", ranks: ["int64[]"]}
Cast: {<<: *unary, attributes: {to: 11}, typed_by: to, rare: true}
CastLike: {inputs: "float[2,3] int32[4]", ranks: ["float[]~2 int32[]", "float[3] int32[1]"]}
Dropout: {inputs: "float[2,3] float[]=0.25", ranks: ["float[]"]}

Add Sub Mul Div Pow Equal Less LessOrEqual Greater GreaterOrEqual Min Max Sum Mean:
  {inputs: "float[2,3] float[2,3]", ranks: ["float[] float[]", "float[3] float[3]"]}
Mod: {inputs: "float[2,3] float[2,3]", attributes: {fmod: 1}, ranks: ["float[] float[]"]}
And Or Xor: {inputs: "bool[2,3] bool[2,3]", ranks: ["bool[] bool[]"]}
BitwiseAnd BitwiseOr BitwiseXor: {inputs: "int64[2,3] int64[2,3]", ranks: ["int64[] int64[]"]}
BitShift:
  {inputs: "uint32[2,3] uint32[3]~1,2,3", attributes: {direction: LEFT}, try: [{direction: [RIGHT]}],
   ranks: ["uint32[] uint32[]"]}
PRelu: {inputs: "float[2,3,4] float[4]", static_by_rule: true, ranks: ["float[] float[]", "float[3] float[3]"]}
Clip: {inputs: "float[2,3] float[]=1 float[]=2", ranks: ["float[] float[]=1 float[]=2"]}
Where:
  {inputs: "bool[2,3] float[2,3] float[2,3]", ranks: ["bool[] float[] float[]", "bool[3]=1,0,1 float[3] float[3]"]}

? ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
  ReduceSumSquare
: {inputs: "float[2,3,4] int64[1]=1", ranks: ["float[]"]}
ArgMax ArgMin: {inputs: "float[3,4]", try: [{select_last_index: 1}]}
Softmax LogSoftmax: &softmax {inputs: "float[2,3,4]", try: [{axis: 1}], ranks: ["float[3]"]}
Hardmax: {<<: *softmax, static_by_rule: true}
CumSum: {inputs: "float[2,3] int64[]=1", try: [{exclusive: 1}, {reverse: 1}]}
TopK: {inputs: "float[2,5] int64[1]=3", try: [{largest: 0}, {sorted: 0}]}
Unique: {inputs: "float[6]", try: [{sorted: 0}]}
Einsum: {inputs: "float[2,3] float[3,4]", attributes: {equation: "ij,jk->ik"}}
MatMul: {inputs: "float[2,3,4] float[4,5]", ranks: ["float[4] float[4]"]}
Gemm:
  {inputs: "float[2,3] float[3,4] float[4]", try: [{alpha: 2.0}, {beta: 2.0}], ranks: ["float[5,2,3] float[3,4]"]}
MatMulInteger: {inputs: "uint8[2,3] uint8[3,4] uint8[]=1 uint8[]=2"}

Reshape: {inputs: "float[2,3,4] int64[2]=2,12", ranks: ["float[] int64[1]=1", "float[2] int64[2]=2,1"]}
Flatten: {inputs: "float[2,3,4]", try: [{axis: 0}]}
Transpose: {inputs: "float[2,3,4]", ranks: ["float[]"]}
Squeeze: {inputs: "float[2,1,3] int64[1]=1", ranks: ["float[]", "float[1] int64[1]=0"]}
Unsqueeze: {inputs: "float[2,3] int64[1]=1", ranks: ["float[] int64[1]=0"]}
Concat: {inputs: "float[2,3] float[4,3]", attributes: {axis: 0}, ranks: ["float[2] float[3]"]}
Split: {inputs: "float[5,4] int64[2]=2,3", outputs: 2}
Slice:
  {inputs: "float[5,4] int64[1]=1 int64[1]=4 int64[1]=0 int64[1]=2",
   ranks: ["float[5] int64[1]=1 int64[1]=4 int64[1]=0 int64[1]=2"]}
Expand: {inputs: "float[3,1] int64[3]=2,3,4", ranks: ["float[] int64[1]=2", "float[3] int64[2]=2,3"]}
Tile: {inputs: "float[2,3] int64[2]=2,3"}
Pad:
  {inputs: "float[3,4] int64[4]=1,0,2,1 float[]=1", try: [{mode: [reflect, edge, wrap]}],
   extra: {3: "int64[2]=1,0"}}
Trilu: {inputs: "float[2,3,4] int64[]=1", try: [{upper: 0}]}
DepthToSpace: {inputs: "float[2,8,3,5]", attributes: {blocksize: 2}, try: [{mode: [CRD]}]}
SpaceToDepth: {inputs: "float[2,3,4,6]", attributes: {blocksize: 2}, try: [{mode: [CRD]}]}
ConstantOfShape: {inputs: "int64[2]=2,3"}
Range: {inputs: "int64[]=1 int64[]=7 int64[]=2"}
EyeLike: {inputs: "float[3,4]", try: [{k: 1}]}
OneHot: {inputs: "int64[3]~0,3,1 int64[]=4 int64[2]=0,1", try: [{axis: 0}], ranks: ["int64[]=1 int64[]=4 int64[2]=0,1"]}
Constant:
  attributes: {value: "float[2]=1,2"}
  try:
    - {value_float: 1.5, attributes: {}}
    - {value_floats: [1.5], attributes: {}}
    - {value_int: 2, attributes: {}}
    - {value_ints: [2], attributes: {}}
    - {value_string: text, attributes: {}}

Gather: {inputs: "float[4,3] int64[2]~3,1", ranks: ["float[4] int64[]=1"]}
GatherElements: {inputs: "float[4,3] int64[2,3]~3,1,0,2,2,1"}
GatherND: {inputs: "float[4,5,6] int64[3,2]~3,1,0,2,2,4"}
Scatter: {inputs: "float[2,3] int64[2,3]~0,1,0,1,0,1 float[2,3]", opset: 10}
ScatterElements:
  {inputs: "float[4,3] int64[2,3]~3,1,0,2,2,1 float[2,3]", try: &reductions [{reduction: [add, mul, min, max, mean]}]}
ScatterND: {inputs: "float[4,5,6] int64[3,2]~3,1,0,2,2,4 float[3,6]", try: *reductions}
Compress: {inputs: "float[3,4] bool[3]~1,0,1", attributes: {axis: 0}}

Conv:
  inputs: float[2,3,6,7] float[4,3,5,5] float[4]
  ranks: &convolutions
    - float[1,2,4] float[2,2,3]
    - float[1,2,3,3,3] float[2,2,2,2,2]
    - float[1,1,2,2,2,2] float[1,1,2,2,2,2]
  try: [{dilations: [1, 2], inputs: "float[1,2,4,5] float[2,2,2,2]"}]
ConvTranspose:
  inputs: float[2,3,6,7] float[3,4,5,5] float[4]
  ranks: *convolutions
  try: [{dilations: [1, 2]}, {group: 3, inputs: "float[1,3,4,5] float[3,2,2,2]"}]
MaxPool AveragePool LpPool:
  inputs: float[2,3,6,7]
  attributes: {kernel_shape: [2, 3]}
  try: [{dilations: [2, 1]}]
  ranks:
    - {inputs: "float[1,2,4]", attributes: {kernel_shape: [2]}}
    - {inputs: "float[1,2,3,3,3]", attributes: {kernel_shape: [2, 2, 2]}}
    - {inputs: "float[1,1,2,2,2,2]", attributes: {kernel_shape: [2, 2, 2, 2]}}
GlobalAveragePool GlobalMaxPool GlobalLpPool: {inputs: "float[2,3,4,5]", ranks: ["float[2,3,4]"]}
MaxUnpool:
  inputs: float[2,2,2,2] int64[2,2,2,2]~5,7,13,15,16,18,24,26,32,34,40,42,48,50,56,58
  attributes: {kernel_shape: [2, 2], strides: [2, 2]}
  extra: {2: "int64[4]=2,2,4,4"}
Resize:
  inputs: float[2,3,4,5] _ float[4]=1,1,2,2
  ranks:
    - float[4] _ float[1]=2
    - float[3,4] _ float[2]=2,2
    - float[1,2,3] _ float[3]=1,1,2
    - float[1,1,2,3,4] _ float[5]=1,1,2,2,2
    - float[1,1,2,2,2,2] _ float[6]=1,1,2,2,2,2
  try:
    - mode: [linear, cubic]
    - coordinate_transformation_mode: [half_pixel_symmetric, pytorch_half_pixel, align_corners, asymmetric]
      attributes: {mode: linear}
  extra: {1: "float[8]=0,0,0,0,1,1,1,1", 3: {inputs: "float[2,3,4,5] _ _ int64[4]=2,3,8,10"}}
Upsample:
  inputs: float[2,3,4,5]
  attributes: {scales: [1.0, 1.0, 2.0, 2.0], mode: linear}
  opset: 8
  ranks:
    - {inputs: "float[3,4]", attributes: {scales: [2.0, 2.0]}}
    - {inputs: "float[1,2,3]", attributes: {scales: [1.0, 1.0, 2.0]}}
    - {inputs: "float[1,1,2,2,2]", attributes: {scales: [1.0, 1.0, 2.0, 2.0, 2.0]}}
GridSample:
  inputs: float[3,4,5,6] float[3,7,8,2]
  ranks: ["float[1,2,3] float[1,4,1]", "float[1,1,2,3,4] float[1,2,2,2,3]"]
  try: [{padding_mode: [border, reflection]}, {align_corners: 1}]
AffineGrid: {inputs: "float[4,2,3] int64[4]=4,1,5,6", try: [{align_corners: 1}]}
RoiAlign:
  inputs: float[3,5,6,7] float[2,4]~0,1,4,5,1,1,5,4 int64[2]~0,2
  attributes: {output_height: 2, output_width: 2, sampling_ratio: 2}
  try: [{mode: [max]}, {coordinate_transformation_mode: [output_half_pixel]}]
MaxRoiPool: {inputs: "float[3,4,6,7] float[2,5]~0,0,1,4,5,2,1,1,5,4", attributes: {pooled_shape: [2, 2]},
  opset: 21}
NonMaxSuppression:
  inputs: >-
    float[1,3,4]~0,0,2,2,0,1,2,3,5,5,6,6 float[1,1,3]~3,2,1 int64[1]=3 float[1]=0.25 float[1]=1.5

BatchNormalization:
  inputs: float[2,3,4,5] float[3] float[3] float[3] float[3]~1,2,3
  most_outputs: 1
  ranks: ["float[4] float[1] float[1] float[1] float[1]=2", "float[2,3] float[3] float[3] float[3] float[3]~1,2,3"]
  try:
    - {training_mode: 1, outputs: 3}
    - {spatial: 0, opset: 7, inputs: "float[2,1,2] float[1,2] float[1,2] float[1,2] float[1,2]~1,2"}
InstanceNormalization: {inputs: "float[2,3,4,5] float[3] float[3]", ranks: ["float[2,3,4] float[3] float[3]"]}
LayerNormalization: {inputs: "float[2,3,4] float[4] float[4]", ranks: ["float[4] float[4] float[4]"]}
RMSNormalization: {inputs: "float[2,3,4] float[4]"}
GroupNormalization:
  {inputs: "float[3,4,5,6] float[4] float[4]", attributes: {num_groups: 4}, try: [{stash_type: 11}],
   ranks: ["float[3,8] float[8] float[8]"]}
MeanVarianceNormalization: {inputs: "float[2,3,4,5]", try: [{epsilon: 0.5}]}
LRN:
  {inputs: "float[2,4,5,6]", attributes: {size: 3, alpha: 0.5}, ranks: ["float[2,4]", "float[2,4,5]", "float[1,4,2,2,2]"]}

QuantizeLinear:
  typed_by: output_dtype
  rare: true
  inputs: float[2,4] float[]=2 uint8[]=3
  ranks: ["float[] float[]=2 uint8[]=3"]
  try: [{block_size: 2, inputs: "float[2,4] float[2,2]=1,2,3,4 uint8[2,2]=1,2,3,4"}, {precision: 1}]
DequantizeLinear:
  rare: true
  inputs: uint8[2,4] float[]=2 uint8[]=3
  ranks: ["uint8[] float[]=2 uint8[]=3"]
  try: [{block_size: 2, inputs: "uint8[2,4] float[2,2]=1,2,3,4 uint8[2,2]=1,2,3,4"}]
DynamicQuantizeLinear: {inputs: "float[2,3]", ranks: ["float[]"]}

SequenceConstruct: {inputs: "float[2,3] float[2,3]"}
SequenceEmpty: {}
SequenceLength: {inputs: "sequence[2,3]"}
SequenceAt SequenceErase: {inputs: "sequence[2,3] int64[]=1"}
SequenceInsert: {inputs: "sequence[2,3] float[2,3] int64[]=1"}
ConcatFromSequence: {inputs: "sequence[2,3]", attributes: {axis: 0}, try: [{new_axis: 1}]}
SplitToSequence: {inputs: "float[5,4] int64[2]=2,3"}
Optional OptionalGetElement OptionalHasElement: {inputs: "float[2,3]"}

# The forecast follows If itself, and AllClassNMS is TVM's own, so no reference runs it.
If AllClassNMS:

BiasGelu: {domain: com.microsoft, inputs: "float[2,3,4] float[4]"}
FastGelu: {domain: com.microsoft, inputs: "float[2,3,4] float[4]", optional: [1]}
MatMulInteger16: {domain: com.microsoft, inputs: "int16[2,3] int16[3,4]"}
SkipLayerNormalization:
  {domain: com.microsoft, inputs: "float[2,3,4] float[2,3,4] float[4] float[4] float[4]", most_outputs: 4,
   optional: [3, 4]}
EmbedLayerNormalization:
  domain: com.microsoft
  inputs: >-
    int32[2,3]~0,4,1,2,3,1 int32[2,3]~0,1,0,1,1,0 float[5,4] float[6,4] float[7,4] float[4] float[4]
    int32[2,3]~1,1,0,1,1,1
  outputs: 2
  most_outputs: 3
  optional: [7]
Attention:
  domain: com.microsoft
  inputs: float[2,3,4] float[4,12] float[12]
  attributes: {num_heads: 2}
  try: [{scale: 0.25}, {unidirectional: 1}, {do_rotary: 0}, {past_present_share_buffer: 0}, {qkv_hidden_sizes: [4, 4, 4]}]
  extra: {4: {inputs: "float[2,3,4] float[4,12] float[12] _ float[2,2,2,5,2]", outputs: 2}, 5: "float[2,2,3,3]"}
