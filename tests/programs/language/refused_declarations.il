// Declarations that no C# compiler emits: those that .NET refuses to load, beside their nearest neighbours that it loads.
.assembly extern System.Runtime { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly extern System.Console { .publickeytoken = (B0 3F 5F 7F 11 D5 0A 3A) .ver 10:0:0:0 }
.assembly refused_declarations {}

.class interface abstract IRun { .method public virtual newslot abstract instance void Run() {} }
.class interface abstract ITake`1<T> { .method public virtual newslot abstract instance void Take(!T) {} }
.class interface abstract IDefault { .method public virtual newslot instance void Run() { ret } }
.class interface abstract IAgain implements IDefault { .method private virtual final abstract instance void Again() { .override IDefault::Run } }
.class sealed Sealed extends [System.Runtime]System.Object {}
.class Base extends [System.Runtime]System.Object {
  .method public virtual newslot instance void Open() { ret }
  .method public virtual newslot final instance void Final() { ret }
  .method public instance void Plain() { ret }
}
.class abstract Abstract extends [System.Runtime]System.Object { .method public virtual newslot abstract instance void Run() {} }
.class ForClasses`1<class T> extends [System.Runtime]System.Object {}

.class SealedBase extends Sealed {}
.class InterfaceBase extends IRun {}
.class MissingBase extends [System.Runtime]System.Gone {}
.class MissingInterface extends [System.Runtime]System.Object implements [System.Runtime]System.IGone {}
.class MissingStruct extends [System.Runtime]System.Object { .field valuetype [System.Runtime]System.GoneStruct held }
.class MissingReference extends [System.Runtime]System.Object { .field class [System.Runtime]System.Gone held }
.class ClassAsInterface extends [System.Runtime]System.Object implements Base {}
.class ViolatingBase extends class ForClasses`1<int32> {}
.class ViolatingOpenBase`1<T> extends class ForClasses`1<!T> {}
.class Unimplemented extends [System.Runtime]System.Object implements IRun { .method public specialname rtspecialname instance void .ctor() { ldarg.0  call instance void [System.Runtime]System.Object::.ctor()  ret } }
.class abstract AbstractUnimplemented extends [System.Runtime]System.Object implements IRun {}
.class HeirOfUnimplemented extends AbstractUnimplemented {}
.class NotVirtual extends [System.Runtime]System.Object implements IRun { .method public instance void Run() { ret } }
.class NotPublic extends [System.Runtime]System.Object implements IRun { .method private virtual newslot instance void Run() { ret } }
.class sealed UnimplementedStruct extends [System.Runtime]System.ValueType implements IRun {}
.class Defaulted extends [System.Runtime]System.Object implements IDefault {}
.class Reabstracted extends [System.Runtime]System.Object implements IAgain {}
.class StillAbstract extends Abstract {}
.class OverridesFinal extends Base { .method public virtual instance void Final() { ret } }
.class HidesFinal extends Base { .method public virtual newslot instance void Final() { ret } }
.class NamesFinal extends Base { .method public virtual instance void Other() { .override Base::Final  ret } }
.class NamesPlain extends Base { .method public virtual instance void Other() { .override Base::Plain  ret } }
.class NamesStranger extends [System.Runtime]System.Object { .method public virtual instance void Other() { .override IRun::Run  ret } }
.class LessAccessible extends Base { .method family virtual instance void Open() { ret } }
.class PlainBody extends Base { .method public instance void Other() { .override Base::Open  ret } }
.class OtherCount extends Base { .method public virtual instance void Other(int32) { .override method instance void Base::Open()  ret } }
.class OtherParameter extends [System.Runtime]System.Object implements class ITake`1<int32> {
  .method public virtual instance void Other(int64) { .override method instance void class ITake`1<int32>::Take(!0)  ret }
}
.class OtherResult extends [System.Runtime]System.Object implements IRun { .method public virtual instance int32 Other() { .override method instance void IRun::Run()  ldc.i4.0  ret } }
.class Twice extends Base {
  .method public virtual instance void First() { .override Base::Open  ret }
  .method public virtual instance void Second() { .override Base::Open  ret }
}
.class abstract Merging`1<T> extends [System.Runtime]System.Object implements class ITake`1<!T>, class ITake`1<int32> {}
.class HeirOfMerged extends class Merging`1<int32> { .method public virtual instance void Take(int32) { ret } }
.class abstract MergingTwo`2<T, U> extends [System.Runtime]System.Object implements class ITake`1<!T>, class ITake`1<!U> {}
.class abstract HeirOfMergedClasses extends class MergingTwo`2<string, string> {}
.class abstract HeirOfDistinct extends class MergingTwo`2<string, object> {}
.class abstract Restating`1<T> extends class MergingTwo`2<!T, string> implements class ITake`1<int32> {}
.class abstract HeirOfRestated extends class Restating`1<int32> {}
.class VariantClass`1<+T> extends [System.Runtime]System.Object {}
.class interface abstract WrongVariance`1<+T> { .method public virtual newslot abstract instance void Take(!T) {} }
.class interface abstract WrongResult`1<-T> { .method public virtual newslot abstract instance !T[] Give() {} }
.class interface abstract WrongBase`1<+T> implements class ITake`1<!T> {}
.class interface abstract RightVariance`1<+T> { .method public virtual newslot abstract instance !T Give(class [System.Runtime]System.Action`1<!T>) {} }
.class sequential sealed Recursive extends [System.Runtime]System.ValueType { .field valuetype Recursive inner }
.class sequential sealed PointerInStruct extends [System.Runtime]System.ValueType { .field int32& pointer }
.class SpanInClass extends [System.Runtime]System.Object { .field valuetype [System.Runtime]System.Span`1<int32> span }
.class StaticSpan extends [System.Runtime]System.Object { .field static valuetype [System.Runtime]System.Span`1<int32> span }
.class explicit sealed NoOffset extends [System.Runtime]System.ValueType { .field int32 n }
.class sequential sealed EmptyInline extends [System.Runtime]System.ValueType { .custom instance void [System.Runtime]System.Runtime.CompilerServices.InlineArrayAttribute::.ctor(int32) = (01 00 00 00 00 00 00 00)  .field int32 n }
.class sequential sealed NegativeInline extends [System.Runtime]System.ValueType { .custom instance void [System.Runtime]System.Runtime.CompilerServices.InlineArrayAttribute::.ctor(int32) = (01 00 FF FF FF FF 00 00)  .field int32 n }
.class sequential sealed TwoInline extends [System.Runtime]System.ValueType { .custom instance void [System.Runtime]System.Runtime.CompilerServices.InlineArrayAttribute::.ctor(int32) = (01 00 02 00 00 00 00 00)  .field int32 m  .field int32 n }
.class sequential sealed FieldlessInline extends [System.Runtime]System.ValueType { .custom instance void [System.Runtime]System.Runtime.CompilerServices.InlineArrayAttribute::.ctor(int32) = (01 00 02 00 00 00 00 00) }
.class explicit sealed ExplicitInline extends [System.Runtime]System.ValueType { .custom instance void [System.Runtime]System.Runtime.CompilerServices.InlineArrayAttribute::.ctor(int32) = (01 00 02 00 00 00 00 00)  .field [0] int32 n }
.class sequential sealed SizedInline extends [System.Runtime]System.ValueType { .pack 0  .size 16  .custom instance void [System.Runtime]System.Runtime.CompilerServices.InlineArrayAttribute::.ctor(int32) = (01 00 02 00 00 00 00 00)  .field int32 n }
.class sealed TwoFieldEnum extends [System.Runtime]System.Enum { .field public specialname rtspecialname int32 value__  .field public int32 other }
.class sealed TextEnum extends [System.Runtime]System.Enum { .field public specialname rtspecialname string value__ }

.class Program extends [System.Runtime]System.Object {
  .method static string Load(int32 token) {
    .locals init (string outcome)
    .try {
      ldtoken Program
      call class [System.Runtime]System.Type [System.Runtime]System.Type::GetTypeFromHandle(valuetype [System.Runtime]System.RuntimeTypeHandle)
      callvirt instance class [System.Runtime]System.Reflection.Module [System.Runtime]System.Type::get_Module()
      ldarg.0
      callvirt instance class [System.Runtime]System.Type [System.Runtime]System.Reflection.Module::ResolveType(int32)
      callvirt instance string [System.Runtime]System.Object::ToString()
      stloc.0
      leave Done
    } catch [System.Runtime]System.Exception {
      callvirt instance class [System.Runtime]System.Type [System.Runtime]System.Object::GetType()
      callvirt instance string [System.Runtime]System.Object::ToString()
      stloc.0
      leave Done
    }
  Done:
    ldloc.0
    ret
  }

  .method static void Create() noinlining { newobj instance void Unimplemented::.ctor()  pop  ret }
  .method static void Violate() noinlining { ldtoken class ForClasses`1<int32>  pop  ret }
  .method static void Merge() noinlining { ldtoken class Merging`1<int32>  pop  ret }

  .method static void Try(native int action) {
    .try {
      ldarg.0
      calli void()
      ldstr "ran"
      call void [System.Console]System.Console::WriteLine(string)
      leave Done
    } catch [System.Runtime]System.TypeLoadException {
      pop
      ldstr "refused"
      call void [System.Console]System.Console::WriteLine(string)
      leave Done
    }
  Done:
    ret
  }

  // Prints the outcome for each type above, in their order.
  .method static void Main() {
    .entrypoint
    .locals init (int32 token, string outcome)
    ldc.i4 0x02000002
    stloc.0
  Next:
    ldloc.0
    call string Program::Load(int32)
    stloc.1
    ldstr "{0:x} {1}"
    ldloc.0
    box [System.Runtime]System.Int32
    ldloc.1
    call void [System.Console]System.Console::WriteLine(string, object, object)
    ldloc.0  ldc.i4.1  add  stloc.0
    ldloc.1
    ldstr "Program"
    call bool [System.Runtime]System.String::op_Equality(string, string)
    brfalse Next
    ldftn void Program::Create()  call void Program::Try(native int)
    ldftn void Program::Violate()  call void Program::Try(native int)
    ldftn void Program::Merge()  call void Program::Try(native int)
    ret
  }
}
