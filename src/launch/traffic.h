/* What the user and the report are told of --publish and --allow-host. */
#pragma once

#include "launch/task.h"
#include "sandbox/net/gateway.h"

/* Starts the relay, and tells where the ports are published. */
Gateway *traffic_start(const Task *task, Network *network, GError **error);

/* After the command. Tells what was refused or failed, and sets the report's "network". */
void traffic_finish(const Task *task, Gateway *gateway, Report *report);
