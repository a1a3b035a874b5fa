package main

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reconciler struct{ client.Client }

// Reconcile reads from the cache and writes only what differs, with Create and Update as in
// Kubebuilder's scaffold. Those cost the server less than the applies of the other contenders.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	owner := &Memcached{}
	if err := r.Get(ctx, request.NamespacedName, owner); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	deployment := &appsv1.Deployment{ObjectMeta: childMeta(owner)}
	if err := ensure(ctx, r, deployment, &deployment.Spec, deploymentSpec(owner)); err != nil {
		return ctrl.Result{}, err
	}
	service := &corev1.Service{ObjectMeta: childMeta(owner)}
	if err := ensure(ctx, r, service, &service.Spec, serviceSpec(owner)); err != nil {
		return ctrl.Result{}, err
	}
	status := statusOf(owner, deployment)
	if equality.Semantic.DeepEqual(status, owner.Status) {
		return ctrl.Result{}, nil
	}
	owner.Status = status
	return ctrl.Result{}, r.Status().Update(ctx, owner)
}

// ensure makes child's spec, to which spec points, as intended. The server's defaults are no drift.
func ensure[S any](ctx context.Context, c client.Client, child client.Object, spec *S, intended S) error {
	_, err := ctrl.CreateOrUpdate(ctx, c, child, func() error {
		if !equality.Semantic.DeepDerivative(intended, *spec) {
			*spec = intended
		}
		return nil
	})
	return err
}

func statusOf(owner *Memcached, deployment *appsv1.Deployment) MemcachedStatus {
	seen := deployment.Status
	status := MemcachedStatus{
		ObservedGeneration: owner.Generation,
		Replicas:           seen.Replicas,
		ReadyReplicas:      seen.ReadyReplicas,
		Selector:           selectorLabel + "=" + owner.Name,
		Conditions:         slices.Clone(owner.Status.Conditions),
	}
	set := func(kind string, holds metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: holds, Reason: reason, Message: message, ObservedGeneration: owner.Generation,
		})
	}
	workload := "Deployment " + owner.Namespace + "/" + owner.Name
	rolling := workload + ": the rollout is in progress"
	done := seen.ObservedGeneration == deployment.Generation &&
		seen.UpdatedReplicas == owner.Spec.Size && seen.AvailableReplicas == owner.Spec.Size
	if done {
		set("Ready", "True", "Ready", "all children match the desired state and are healthy")
	} else {
		set("Ready", "False", "Progressing", rolling)
	}
	set("Synced", "True", "Synced", "all children match the desired state")
	if seen.AvailableReplicas > 0 {
		set("Available", "True", "Available", "every workload has its minimum of ready pods")
	} else {
		set("Available", "False", "Unavailable", "not available: "+workload)
	}
	if done {
		set("Progressing", "False", "Settled", "nothing is in progress")
	} else {
		set("Progressing", "True", "Progressing", rolling)
	}
	set("Degraded", "False", "Healthy", "nothing has failed")
	return status
}
