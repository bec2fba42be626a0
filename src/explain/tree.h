/* A condition as a tree, with the value of each clause and of what that read. */
#pragma once

#include "explain/page.h"
#include "explain/site_policy.h"
#include "policy/pass.h"

void tree_print(Page *page, const SitePolicy *policy, const Subject *subject, View view,
                const Expr *condition);
