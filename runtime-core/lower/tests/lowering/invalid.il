// Each method breaks one rule, and is named for the reason that lowering gives.
.assembly extern System.Runtime { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly invalid {}

.class sequential sealed Pair extends [System.Runtime]System.ValueType {
  .field public int64 First
  .field public int64 Second
  .method static void Nothing() noinlining { ret }
  .method static int32 One() noinlining { ldc.i4.1  ret }
  .method static void Real(float64 x) noinlining { ret }
}

.class Invalid extends [System.Runtime]System.Object {
  .method static void 'the evaluation stack underflows'() { pop  ret }
  .method static void 'control runs off the end of the method'() { nop }
  .method static void 'there is no such local'() { ldloc.0  pop  ret }
  .method static void 'there is no such parameter'() { ldarg.0  pop  ret }
  .method static void 'an instruction is unknown or cut short'() { .emitbyte 0x24  ret }
  .method static void 'a block starts inside an instruction'() { .emitbyte 0x2B  .emitbyte 1  ldc.i4 0  pop  ret }
  .method static void 'a branch leaves the method'() { .emitbyte 0x2B  .emitbyte 100  ret }
  .method static int32 'ret finds the wrong number of values'() { ret }
  .method static object 'a value has the wrong type'() { ldc.r8 1.0  ret }
  .method static int32 'an integer and a float are operands together'() { ldc.i4.1  ldc.r8 1.0  add  ret }
  .method static void 'a struct stands where a scalar must'(valuetype Pair p) { ldarg.0  neg  pop  ret }
  .method static void 'paths merge with different stack depths'(bool b) { ldarg.0  brtrue A  ldc.i4.0  A: ret }
  .method static void 'paths merge with different types on the stack'(bool b) {
    ldc.i4.0  ldarg.0  brtrue A  pop  ldc.r8 1.0  A: pop  ret
  }

  .method static void 'ret is in a protected block or a handler'() { .try { ret } finally { endfinally } }
  .method static void 'a branch leaves its region'() { .try { br A } finally { endfinally }  A: ret }
  .method static void 'a branch enters a region'() { br A  .try { nop  A: leave B } finally { endfinally }  B: ret }
  .method static void 'a leave exits a finally, fault or filter'() { .try { leave A } finally { leave A }  A: ret }
  .method static void 'a protected block is entered with values on the stack'() {
    ldc.i4.0  .try { leave A } finally { endfinally }  A: ret
  }
  .method static void 'control leaves a filter'() { .try { leave A } filter { pop  leave A } { pop  leave A }  A: ret }
  .method static void 'rethrow is not in a catch block'() { rethrow }
  .method static void 'endfinally is not in a finally or fault block'() { endfinally }
  .method static void 'localloc finds other values on the stack'() { ldc.i4.0  ldc.i4.4  localloc  pop  pop  ret }
  .method static void 'localloc is in a handler'() { .try { leave A } finally { ldc.i4.4  localloc  pop  endfinally }  A: ret }
  .method static void 'localloc is in a handler'(int32 n) {
    .try { leave A } filter { pop  ldarg.0  localloc  pop  ldc.i4.1  endfilter } { pop  leave A }  A: ret
  }
  .method static void 'the evaluation stack underflows'(int32 n) {
    .try { leave A } filter { pop  ldarg.0  brtrue B  pop  B: ldc.i4.1  endfilter } { pop  leave A }  A: ret
  }

  .method static void 'jmp leaves values on the stack'() { ldc.i4.0  jmp void Pair::Nothing() }
  .method static void 'jmp is in a protected block or a handler'() { .try { jmp void Pair::Nothing() } finally { endfinally } }
  .method static void 'jmp is in a synchronized method'() synchronized { jmp void Pair::Nothing() }
  .method static void 'jmp names a method with a different signature'() { jmp int32 Pair::One() }
  .method static void 'jmp names a method with a different signature'(int32 n) { jmp void Pair::Nothing() }
  .method static void 'jmp names a method with a different signature'(int64 n) { jmp void Pair::Real(float64) }
  .method static void 'a tail call is not followed by ret'() { tail. call void Pair::Nothing()  nop  ret }
  .method static void 'a tail call leaves values on the stack'() { ldc.i4.0  tail. call void Pair::Nothing()  ret }
  .method static void 'tail. is not followed by a call'() { tail. nop  ret }
}
