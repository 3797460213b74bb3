#include "scheduler/commands/services.h"

#include "core/base/account.h"
#include "memory/copier.h"
#include "memory/copy_pool.h"
#include "memory/host.h"
#include "scheduler/commands/start.h"

const struct yoke_services yoke_host_services = {
    .log = yoke_log,
    .fail = yoke_fail,
    .account = yoke_account_switch,
    .started = yoke_member_started,
    .allocate = yoke_host_allocate,
    .release = yoke_host_release,
    .enlist = yoke_copy_pool_enlist,
    .hire = yoke_copy_pool_hire,
    .rouse = yoke_copy_pool_rouse,
    .spare = yoke_copy_pool_spare,
    .post_lookout = yoke_copy_pool_post_lookout,
    .stand_aside = yoke_copy_pool_stand_aside,
    .copy = yoke_copier_copy,
    .fill = yoke_copier_fill,
    .merge = yoke_copier_merge,
};
