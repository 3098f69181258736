/* The fixed paths and names that a run sees. */
#pragma once

#define POLICY_WORKSPACE "/berth/workspace"
#define POLICY_CACHE "/berth/cache"
#define POLICY_HOME "/berth/home"
#define POLICY_PROGRAMS "/berth/bin"
#define POLICY_SETTINGS "/berth/settings"
#define POLICY_RECORD "/berth/record"
#define POLICY_RECORD_SOCKET "/berth/run/record"
#define POLICY_RECORD_VARIABLE "BERTH_RECORD_SOCKET"
#define POLICY_HOSTNAME "berth"
