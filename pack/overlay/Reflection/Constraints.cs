// The constraints of generic parameters (ECMA-335 II.10.1.7), as reflection lists and reports them.

namespace Cilica;

static class Constraints
{
    public static RuntimeType[] Of(RuntimeType parameter, RuntimeType[]? typeArguments,
        RuntimeType[]? methodArguments) =>
        parameter.Definition().Referrers(Table.GenericParamConstraint, Column.ConstraintOwner)
            .Select(row => Native.ResolveType(row.Module, row[Column.ConstraintType], typeArguments, methodArguments));

    public static void Check(RuntimeType definition, RuntimeType[] arguments)
    {
        Row row = definition.Definition();
        if (Native.ViolatedConstraint(row.Module, row.Token, arguments, null) is not (>= 0 and var position)) return;
        string message = Describe(definition, position, definition.Arguments(), arguments);
        throw new ArgumentException(message, new TypeLoadException(message));
    }

    public static void Check(nint method, RuntimeType owner, RuntimeType[] arguments)
    {
        foreach (RuntimeType argument in arguments)
            if (argument == typeof(TypedReference)) throw new BadImageFormatException();
        Row row = Members.MethodRow(method);
        int position = Native.ViolatedConstraint(row.Module, row.Token, owner.Arguments(), arguments);
        if (position < 0) return;
        string message = Describe(Members.Reflect(method), position, Members.Arguments(method), arguments);
        throw new ArgumentException(message, new System.Security.VerificationException(message));
    }

    static string Describe(MemberInfo definition, int position, RuntimeType[] parameters, RuntimeType[] arguments) =>
        SR.Format(SR.Argument_GenConstraintViolation, position, arguments[position], definition, parameters[position]);
}

[Overrides(typeof(RuntimeType))]
static class ConstraintOverrides
{
    // The library calls this to explain a failed instantiation. The exception from the check already does.
    public static void ValidateGenericArguments(MemberInfo definition, RuntimeType[] arguments, Exception? error) { }
}
