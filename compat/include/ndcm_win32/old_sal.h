// The first generation of annotations. NDCM_NO_OLD_SAL leaves it out, and shortens the build.
#pragma once

// The system's headers call their own variables __in and __out. Those that do are read now, so
// that including them later does no harm.
#include <arpa/inet.h>
#include <netinet/in.h>

#ifdef __cplusplus
#include <algorithm>
#include <istream>
#include <locale>
#include <memory>
#include <ostream>
#include <regex>
#include <string>
#include <thread>
#include <tuple>
#include <utility>

// That list is libstdc++ 12's. For a later release, take all of it.
#if _GLIBCXX_RELEASE > 12
#include <bits/stdc++.h>
#endif
#endif

#define IN
#define OUT
#define OPTIONAL
#define __in
#define __in_opt
#define __out
#define __out_opt
#define __inout
#define __inout_opt
#define __deref_out
#define __deref_out_opt
#define __deref_opt_out
#define __deref_opt_out_opt
#define __deref_inout
#define __deref_inout_opt
#define __in_z
#define __in_z_opt
#define __out_z
#define __out_z_opt
#define __inout_z
#define __inout_z_opt
#define __checkReturn
#define __nullterminated
#define __format_string
#define __override

#define __in_ecount(...)
#define __in_ecount_opt(...)
#define __in_bcount(...)
#define __in_bcount_opt(...)
#define __out_ecount(...)
#define __out_ecount_opt(...)
#define __out_bcount(...)
#define __out_bcount_opt(...)
#define __inout_ecount(...)
#define __inout_ecount_opt(...)
#define __inout_bcount(...)
#define __inout_bcount_opt(...)
#define __out_ecount_part(...)
#define __out_ecount_part_opt(...)
#define __out_bcount_part(...)
#define __out_bcount_part_opt(...)
#define __out_ecount_full(...)
#define __out_ecount_full_opt(...)
#define __out_bcount_full(...)
#define __out_bcount_full_opt(...)
#define __inout_ecount_part(...)
#define __inout_ecount_part_opt(...)
#define __inout_bcount_part(...)
#define __inout_bcount_part_opt(...)
#define __inout_ecount_full(...)
#define __inout_ecount_full_opt(...)
#define __inout_bcount_full(...)
#define __inout_bcount_full_opt(...)
#define __field_ecount(...)
#define __field_ecount_opt(...)
#define __field_bcount(...)
#define __field_bcount_opt(...)
#define __deref_out_ecount(...)
#define __deref_out_ecount_opt(...)
#define __deref_out_bcount(...)
#define __deref_out_bcount_opt(...)
#define __in_ecount_z(...)
#define __out_ecount_z(...)
#define __ecount(...)
#define __bcount(...)
#define __in_range(...)
#define __out_range(...)
#define __field_range(...)
#define __success(...)
#define __analysis_assume(...)
