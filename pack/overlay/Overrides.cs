// How the overlay names what it replaces. `pack` reads this attribute; the runtime never does.

global using System;
global using System.Collections.Generic;
global using System.Reflection;
global using System.Runtime.CompilerServices;

namespace Cilica;

/// <summary>
/// Each public method of this static class replaces the body of the target's method with the same name and signature.
/// An instance method takes its <c>this</c> first, by <c>ref</c> for a struct. Generic parameters stand for the
/// target's by position, and nothing checks their constraints.
/// </summary>
[AttributeUsage(AttributeTargets.Class | AttributeTargets.Method, AllowMultiple = true)]
sealed class OverridesAttribute : Attribute
{
    public OverridesAttribute(Type target) { }

    /// <summary>
    /// On a class, a type's full name in every assembly that has it. On a method, a name that C# cannot spell.
    /// </summary>
    public OverridesAttribute(string target) { }
}
