/* A library that uses every function of the header. */

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "porcini_nfi.h"

typedef PorciniObject *(*Visitor)(PorciniEnv *env, PorciniObject *object);

static PorciniObject *kept;
static Visitor visitor;

void keep(PorciniEnv *env, PorciniObject *object, Visitor visit) {
    kept = (*env)->newObjectRef(env, object);
    visitor = visit;
    (*env)->newClosureRef(env, (void *)visit);
}

int is_kept(PorciniEnv *env, PorciniObject *object) {
    return (*env)->isSameObject(env, kept, object);
}

PorciniObject *visit(PorciniEnv *env) {
    return (*env)->releaseAndReturn(env, visitor(env, kept));
}

PorciniObject *visitor_object(PorciniEnv *env) {
    return (*env)->releaseAndReturn(env, (*env)->getClosureObject(env, (void *)visitor));
}

PorciniObject *drop(PorciniEnv *env) {
    (*env)->releaseObjectRef(env, kept);
    (*env)->releaseClosureRef(env, (void *)visitor);
    return NULL;
}

PorciniObject *stale(void) {
    return kept;
}

/* Records each result, and after it whether an error is pending. */
void twice(PorciniEnv *env, int (*callback)(void), int *seen) {
    for (int i = 0; i < 2; i++) {
        *seen++ = callback();
        *seen++ = (*env)->isErrorPending(env);
    }
}

int errno_across(void (*callback)(void)) {
    errno = EDOM;
    callback();
    return errno;
}

size_t measure(char *(*(*make)(void))(void), PorciniEnv *env) {
    char *(*made)(void) = make();
    char *text = made();
    size_t length = strlen(text);
    free(text);
    (*env)->releaseClosureRef(env, (void *)made);
    return length;
}

void on_thread(void *(*callback)(void *), void **result) {
    pthread_t thread;
    pthread_create(&thread, NULL, callback, NULL);
    pthread_join(thread, result);
}
