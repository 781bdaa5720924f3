// The library remembers the answer for each name that is looked up, even an empty one, and counts on the collector to drop
// a type's whole cache. Here that cache lasts, so it must not grow with names that no member has.

using static System.RuntimeType;

namespace Cilica;

[Overrides(typeof(RuntimeTypeCache.MemberInfoCache<>))]
static class MemberCacheOverrides<T> where T : MemberInfo
{
    /// <summary>Once a cache holds this many names, the list of all members decides which others may enter it.</summary>
    const int FreeNames = 16;

    public static T[] GetMemberList(
        RuntimeTypeCache.MemberInfoCache<T> self, MemberListType listType, string? name, RuntimeTypeCache.CacheType kind)
    {
        bool isComplete = System.Threading.Volatile.Read(ref self.m_cacheComplete);
        if (listType == MemberListType.All) return isComplete ? self.m_allMembers! : self.Populate(null, listType, kind);

        bool isExact = listType == MemberListType.CaseSensitive;
        ref var table = ref isExact ? ref self.m_csMemberInfos : ref self.m_cisMemberInfos;
        if (table[name!] is { } known) return known;
        bool isFull = table.m_Table?.m_count >= FreeNames;
        if (isFull && isComplete && !MemberNames.AnyHas(self.m_allMembers!, name!, isExact)) return [];
        T[] found = self.Populate(name, listType, kind);
        if (isFull && !isComplete && found.Length == 0) self.Populate(null, MemberListType.All, kind);
        return found;
    }
}

static class MemberNames
{
    public static bool AnyHas(MemberInfo?[] members, string name, bool isExact)
    {
        foreach (MemberInfo? member in members)
        {
            // A type's `Name` has escapes.
            string? own = member is RuntimeType type ? type.Definition().Text(Column.TypeName) : member?.Name;
            if (isExact ? name == own : name.Equals(own, StringComparison.OrdinalIgnoreCase)) return true;
        }
        return false;
    }
}
