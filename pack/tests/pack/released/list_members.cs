// Prints a line for each fact about an assembly's public types that a program's source or its binary may rely on.
using System.Reflection;

const BindingFlags Own = BindingFlags.Public | BindingFlags.Instance | BindingFlags.Static | BindingFlags.DeclaredOnly;

var lines = new List<string>();
foreach (Type type in Assembly.LoadFrom(args[0]).GetExportedTypes())
{
    var supertypes = type.GetInterfaces().Prepend(type.BaseType).Select(supertype => $"is {supertype}");
    var facts = supertypes.Concat(type.GetMembers(Own).Select(Describe).OfType<string>());
    lines.AddRange(facts.Select(fact => $"{type}: {fact}"));
}
foreach (string line in lines.Order(StringComparer.Ordinal))
    Console.WriteLine(line.Replace("Cilica.Devices.", ""));

// Properties and events are there by their accessors.
static string? Describe(MemberInfo member) => member switch
{
    FieldInfo field => $"{field}{(field.IsLiteral ? $" = {field.GetRawConstantValue()}" : "")}",
    ConstructorInfo constructor => $"new{Parameters(constructor)}",
    MethodInfo method => $"{(method.IsStatic ? "static " : "")}{TypeOf(method.ReturnParameter)} {method.Name}{Parameters(method)}",
    _ => null,
};

static string Parameters(MethodBase method) => $"({string.Join(", ", method.GetParameters().Select(Parameter))})";

static string Parameter(ParameterInfo parameter) =>
    $"{TypeOf(parameter)} {parameter.Name}{(parameter.HasDefaultValue ? $" = {parameter.RawDefaultValue}" : "")}";

static string TypeOf(ParameterInfo parameter) =>
    string.Join(' ', [parameter.ParameterType, .. parameter.GetRequiredCustomModifiers()]);
