// What a `jmp` passes on, and what its frame's going must not disturb.
// test always interp jit aot-only: every tier has its own `jmp`
// test run --mode aot-only -X aot.jmp=call: jit.methods == 0, interp.methods == 0
.assembly extern System.Runtime { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly extern System.Console { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly jmp_cases {}

.class sealed sequential Triple extends [System.Runtime]System.ValueType {
  .field public int64 A  .field public string B  .field public float64 C

  .method public instance int64 Sum() noinlining { ldarg.0  ldfld int64 Triple::A  ldarg.0  ldfld float64 Triple::C  conv.i8  add  ret }
  .method public instance int64 Forward() noinlining { jmp instance int64 Triple::Sum() }
}

.class Program extends [System.Runtime]System.Object {
  .method static void Show(string name, int64 number) {
    ldstr "{0}: {1}"  ldarg name  ldarg number  box [System.Runtime]System.Int64
    call void [System.Console]System.Console::WriteLine(string, object, object)
    ret
  }

  .method static int64 Five() noinlining { ldc.i8 5  ret }
  .method static int64 NoArguments() noinlining { jmp int64 Program::Five()  ldc.i8 0  ret }

  // The target's block must not be the caller's, and the last two arguments are on the stack.
  .method static int64 AllocatingTarget(int32 size, int32 b, int32 c, int32 d, int32 e, int32 f, int32 g, int32 h, int32 i, uint8* block) noinlining {
    .locals init (uint8* own)
    ldarg size  localloc  stloc own
    ldloc own  ldc.i4 7  ldarg size  initblk
    ldarg block  ldind.u1  ldarg block  ldarg size  add  ldc.i4.1  sub  ldind.u1  add
    ldloc own  ldarg size  add  ldc.i4.1  sub  ldind.u1  add  ldarg i  add  conv.i8
    ret
  }
  .method static int64 Between(int32 size, int32 b, int32 c, int32 d, int32 e, int32 f, int32 g, int32 h, int32 i, uint8* block) noinlining {
    ldarg i  ldc.i4 1000  add  starg i
    jmp int64 Program::AllocatingTarget(int32, int32, int32, int32, int32, int32, int32, int32, int32, uint8*)
  }
  .method static int64 AllocatingCaller(int32 size) noinlining {
    .maxstack 12
    .locals init (uint8* block)
    ldarg size  localloc  stloc block
    ldloc block  ldc.i4 100  ldarg size  initblk
    ldarg size  ldc.i4.1  ldc.i4.2  ldc.i4.3  ldc.i4.4  ldc.i4.5  ldc.i4.6  ldc.i4.7  ldc.i4.8  ldloc block
    call int64 Program::Between(int32, int32, int32, int32, int32, int32, int32, int32, int32, uint8*)
    ldloc block  ldind.u1  conv.i8  add
    ret
  }

  .method static int64 Sum25(
      int32 p0, int64 p1, float64 p2, uint8 p3, float32 p4,
      int32 p5, int64 p6, float64 p7, uint8 p8, float32 p9,
      int32 p10, int64 p11, float64 p12, uint8 p13, float32 p14,
      int32 p15, int64 p16, float64 p17, uint8 p18, float32 p19,
      int32 p20, int64 p21, float64 p22, uint8 p23, float32 p24) noinlining {
    ldc.i8 0
    ldarg p0 conv.i8 add  ldarg p1 conv.i8 add  ldarg p2 conv.i8 add  ldarg p3 conv.i8 add  ldarg p4 conv.i8 add
    ldarg p5 conv.i8 add  ldarg p6 conv.i8 add  ldarg p7 conv.i8 add  ldarg p8 conv.i8 add  ldarg p9 conv.i8 add
    ldarg p10 conv.i8 add  ldarg p11 conv.i8 add  ldarg p12 conv.i8 add  ldarg p13 conv.i8 add  ldarg p14 conv.i8 add
    ldarg p15 conv.i8 add  ldarg p16 conv.i8 add  ldarg p17 conv.i8 add  ldarg p18 conv.i8 add  ldarg p19 conv.i8 add
    ldarg p20 conv.i8 add  ldarg p21 conv.i8 add  ldarg p22 conv.i8 add  ldarg p23 conv.i8 add  ldarg p24 conv.i8 add
    ret
  }
  .method static int64 Pass25(
      int32 p0, int64 p1, float64 p2, uint8 p3, float32 p4,
      int32 p5, int64 p6, float64 p7, uint8 p8, float32 p9,
      int32 p10, int64 p11, float64 p12, uint8 p13, float32 p14,
      int32 p15, int64 p16, float64 p17, uint8 p18, float32 p19,
      int32 p20, int64 p21, float64 p22, uint8 p23, float32 p24) noinlining {
    ldc.r4 1000  starg p24
    jmp int64 Program::Sum25(
      int32, int64, float64, uint8, float32, int32, int64, float64, uint8, float32,
      int32, int64, float64, uint8, float32, int32, int64, float64, uint8, float32,
      int32, int64, float64, uint8, float32)
  }

  .method static valuetype Triple Double(valuetype Triple triple) noinlining {
    ldarga triple  dup  ldfld int64 Triple::A  ldc.i8 2  mul  stfld int64 Triple::A
    ldarg triple  ret
  }
  .method static valuetype Triple Raise(valuetype Triple triple) noinlining {
    ldarga triple  ldc.r8 100  stfld float64 Triple::C
    jmp valuetype Triple Program::Double(valuetype Triple)
  }

  .method static int64 Unbox(object boxed) noinlining {
    call void [System.Runtime]System.GC::Collect()
    ldarg boxed  unbox.any [System.Runtime]System.Int64  ret
  }
  .method static int64 Rebox(object boxed) noinlining {
    ldarg boxed  unbox.any [System.Runtime]System.Int64  ldc.i8 1  add  box [System.Runtime]System.Int64  starg boxed
    jmp int64 Program::Unbox(object)
  }

  .method static int64 Factorial(int32 n, int64 product) noinlining {
    ldarg n  brtrue Again
    ldarg product  ret
  Again:
    ldarg product  ldarg n  conv.i8  mul  starg product
    ldarg n  ldc.i4.1  sub  starg n
    jmp int64 Program::Factorial(int32, int64)
  }

  .method static int64 Divide(int64 by) noinlining { ldc.i8 1  ldarg by  div  ret }
  .method static int64 Quotient(int64 by) noinlining { jmp int64 Program::Divide(int64) }

  .method static void Main() {
    .entrypoint
    .maxstack 28
    .locals init (valuetype Triple triple)
    ldstr "no arguments"  call int64 Program::NoArguments()  call void Program::Show(string, int64)
    ldstr "localloc of 4 bytes"  ldc.i4 4  call int64 Program::AllocatingCaller(int32)  call void Program::Show(string, int64)
    ldstr "localloc of 16 KiB"  ldc.i4 16384  call int64 Program::AllocatingCaller(int32)  call void Program::Show(string, int64)
    ldstr "25 parameters"
    ldc.i4 0  ldc.i8 1  ldc.r8 2.5  ldc.i4 3  ldc.r4 4.5
    ldc.i4 5  ldc.i8 6  ldc.r8 7.5  ldc.i4 8  ldc.r4 9.5
    ldc.i4 10  ldc.i8 11  ldc.r8 12.5  ldc.i4 13  ldc.r4 14.5
    ldc.i4 15  ldc.i8 16  ldc.r8 17.5  ldc.i4 18  ldc.r4 19.5
    ldc.i4 20  ldc.i8 21  ldc.r8 22.5  ldc.i4 23  ldc.r4 24.5
    call int64 Program::Pass25(
      int32, int64, float64, uint8, float32, int32, int64, float64, uint8, float32,
      int32, int64, float64, uint8, float32, int32, int64, float64, uint8, float32,
      int32, int64, float64, uint8, float32)
    call void Program::Show(string, int64)
    ldloca triple  ldc.i8 21  stfld int64 Triple::A
    ldloc triple  call valuetype Triple Program::Raise(valuetype Triple)  stloc triple
    ldstr "structs and this"  ldloca triple  call instance int64 Triple::Forward()  call void Program::Show(string, int64)
    ldstr "boxing"  ldc.i8 41  box [System.Runtime]System.Int64  call int64 Program::Rebox(object)  call void Program::Show(string, int64)
    ldstr "recursion"  ldc.i4 20  ldc.i8 1  call int64 Program::Factorial(int32, int64)  call void Program::Show(string, int64)
    .try {
      ldc.i8 0  call int64 Program::Quotient(int64)  pop  leave Done
    } catch [System.Runtime]System.DivideByZeroException {
      pop  ldstr "the target throws"  ldc.i8 1  call void Program::Show(string, int64)  leave Done
    }
  Done:
    ret
  }
}
