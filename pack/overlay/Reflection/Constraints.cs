// The constraints of generic parameters (ECMA-335 II.10.1.7). The runtime trusts compiled code, so only reflection
// checks them.

using static System.Reflection.GenericParameterAttributes;

namespace Cilica;

static class Constraints
{
    public static RuntimeType[] Of(RuntimeType parameter, RuntimeType[]? typeArguments,
        RuntimeType[]? methodArguments) =>
        parameter.Definition().Referrers(Table.GenericParamConstraint, Column.ConstraintOwner)
            .Select(row => Native.ResolveType(row.Module, row[Column.ConstraintType], typeArguments, methodArguments));

    public static void Check(
        object definition, RuntimeType[] parameters, RuntimeType[] arguments, RuntimeType[] typeArguments,
        RuntimeType[]? methodArguments)
    {
        for (int i = 0; i < parameters.Length; i++)
        {
            if (Allow(parameters[i], arguments[i], typeArguments, methodArguments)) continue;
            string message = SR.Format(SR.Argument_GenConstraintViolation, i, arguments[i], definition, parameters[i]);
            throw new ArgumentException(message,
                definition is Type
                    ? new TypeLoadException(message)
                    : new System.Security.VerificationException(message));
        }
    }

    static bool Allow(
        RuntimeType parameter, RuntimeType argument, RuntimeType[] typeArguments, RuntimeType[]? methodArguments)
    {
        GenericParameterAttributes wanted = parameter.GenericParameterAttributes, given = Traits(argument);
        if ((wanted & SpecialConstraintMask & ~given) != 0 || (given & AllowByRefLike & ~wanted) != 0) return false;
        foreach (RuntimeType constraint in Of(parameter, typeArguments, methodArguments))
            if (!constraint.IsAssignableFrom(argument)) return false;
        return true;
    }

    /// <summary>The special constraints that a type meets.</summary>
    static GenericParameterAttributes Traits(RuntimeType type)
    {
        if (type.IsParameter())
        {
            bool hasClassBound = type.BaseType is { IsValueType: false } bound && bound != typeof(object)
                && bound != typeof(ValueType) && bound != typeof(Enum);
            return type.GenericParameterAttributes | (hasClassBound ? ReferenceTypeConstraint : 0)
                | (type.IsValueType ? DefaultConstructorConstraint : 0);
        }
        if (type.Has(Trait.ValueType))
            return DefaultConstructorConstraint | (type.Has(Trait.Nullable) ? 0 : NotNullableValueTypeConstraint)
                | (type.Has(Trait.ByRefLike) ? AllowByRefLike : 0);
        bool isCreatable = !type.IsAbstract && Members.DefaultConstructor(type) is not 0 and var constructor
            && Members.IsPublic(constructor);
        return ReferenceTypeConstraint | (isCreatable ? DefaultConstructorConstraint : 0);
    }
}

[Overrides(typeof(RuntimeType))]
static class ConstraintOverrides
{
    // The library calls this to explain a failed instantiation. The exception from the check already does.
    public static void ValidateGenericArguments(MemberInfo definition, RuntimeType[] arguments, Exception? error) { }
}
